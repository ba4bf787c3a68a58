apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: reliefd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: reliefd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reliefd
    spec:
      serviceAccountName: reliefd
      priorityClassName: system-node-critical
      hostPID: true
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists # its own taints too
      containers:
        - name: reliefd
          image: reliefd
          command: [/usr/sbin/run-reliefd]
          securityContext:
            privileged: true # nothing less is given the host's cgroup namespace
          resources:
            requests: {cpu: 10m, memory: 16Mi} # no limits: it has to work when nothing else does
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup}
            - {name: run, mountPath: /run/reliefd}
            - {name: records, mountPath: /var/lib/reliefd}
            - {name: dbus, mountPath: /run/dbus, readOnly: true}
            - {name: pod-names, mountPath: /var/log/pods, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            - {name: config, mountPath: /etc/reliefd, readOnly: true}
        - name: gateway
          image: reliefd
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
          resources:
            requests: {cpu: 10m, memory: 24Mi}
            limits: {memory: 128Mi}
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
        - {name: config, configMap: {name: reliefd}}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt}
