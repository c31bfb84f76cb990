---
scenario:
  name: onboarding
