apiVersion: v2
name: autoscaler
description: Scales Kubernetes nodes, replicas and requests, by policies written in Lua
type: application
version: 0.1.0
appVersion: 0.1.0
