---
scenario:
  name: default
