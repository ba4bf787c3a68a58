apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "reliefd.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: reliefd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reliefd
      annotations:
        # A changed configuration restarts the pods.
        checksum/config: {{ include (print .Template.BasePath "/configmap.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: reliefd
      priorityClassName: system-node-critical
      hostPID: true
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      containers:
        - name: reliefd
          {{- include "reliefd.image" . | nindent 10 }}
          command: [/usr/sbin/run-reliefd]
          securityContext:
            privileged: true # it writes the node's cgroups, signals its processes and loads BPF programs
          resources: {{ toJson .Values.daemon.resources }}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup}
            - {name: run, mountPath: /run/reliefd}
            - {name: records, mountPath: /var/lib/reliefd}
            - {name: dbus, mountPath: /run/dbus, readOnly: true}
            - {name: pod-names, mountPath: /var/log/pods, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            - {name: config, mountPath: /etc/reliefd, readOnly: true}
        - name: gateway
          {{- include "reliefd.image" . | nindent 10 }}
          command: [/usr/sbin/relief-gateway]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - {name: metrics, containerPort: 9750}
          securityContext:
            runAsNonRoot: true
            runAsUser: 9750
            runAsGroup: 9750
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
            seLinuxOptions: {{ toJson .Values.gateway.seLinuxOptions }}
          resources: {{ toJson .Values.gateway.resources }}
          volumeMounts:
            - {name: link, mountPath: /run/relief-gateway, readOnly: true}
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        # On the node, so that the undo ledger outlives the pod.
        - {name: run, hostPath: {path: /run/reliefd, type: DirectoryOrCreate}}
        - {name: link, hostPath: {path: /run/reliefd/private/link, type: DirectoryOrCreate}}
        - {name: records, hostPath: {path: /var/lib/reliefd, type: DirectoryOrCreate}}
        - {name: dbus, hostPath: {path: /run/dbus, type: DirectoryOrCreate}}
        - {name: pod-names, hostPath: {path: /var/log/pods, type: DirectoryOrCreate}}
        - {name: container-names, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
        - name: config
          configMap:
            name: reliefd
            items:
              - {key: reliefd.ini, path: reliefd.ini}
              - {key: values.ini, path: conf.d/values.ini}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt}
