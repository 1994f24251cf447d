reserved:
  compute: 1
  memory: 2
