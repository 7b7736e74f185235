repo:
  namespace: tessella
  api: v2.0
