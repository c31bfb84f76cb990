---
accounts: ["111122223333", "012345670123"]
account_onboarding_log_bucket: example-logs
account_onboarding_log_sources: [config]
account_onboarding_kms_key: "{{ standin.key }}"
account_onboarding_topic: "{{ standin.topic }}"
account_onboarding_central_role: central-auditor
account_onboarding_account_role: auditor
account_onboarding_managed_policies: [SecurityAudit]
