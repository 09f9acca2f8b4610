params:
  plan: true
  timeout: 10m
