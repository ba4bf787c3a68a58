apiVersion: v2
name: reliefd
description: Keeps a node's important pods responsive under memory, disk and CPU pressure
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">= 1.25.0-0"
