# For the benchmark's last row: the same small reserve in every scenario.
reserves:
- {name: spare, pods: 2, requests: {cpu: 1500m, memory: 7Gi}}
