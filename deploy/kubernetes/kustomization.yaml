apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: reliefd
resources:
  - namespace.yaml
  - rbac.yaml
  - daemonset.yaml
# The name gets a hash, so a changed file restarts the pods.
configMapGenerator:
  - name: reliefd
    files:
      - reliefd.ini
images:
  - name: reliefd
    newName: registry.example.com/reliefd # build it from the Containerfile
    newTag: 0.2.0
