---
# The variables as a survey delivers them (text, maybe blank), made clean.
_account_onboarding_id: "{{ account_onboarding_account_id | string | regex_replace('[\\s-]', '') }}"
_account_onboarding_bucket: >-
  {{ (account_onboarding_log_bucket or '') | trim | regex_replace('^(arn:[^:]+:s3:::|s3://)|/$', '') }}
_account_onboarding_key: "{{ (account_onboarding_kms_key or '') | trim }}"
_account_onboarding_topic: "{{ (account_onboarding_topic or '') | trim }}"
_account_onboarding_central_role: "{{ (account_onboarding_central_role or '') | trim }}"
_account_onboarding_role: "{{ (account_onboarding_account_role or '') | trim | regex_replace('^(arn:.*?:role)?/', '') }}"
_account_onboarding_role_arn: "{{ _account_onboarding_arn }}:iam::{{ _account_onboarding_id }}:role/{{ _account_onboarding_role }}"

_account_onboarding_policies: >-
  {{ (account_onboarding_managed_policies | regex_findall('[^,\r\n]+') if account_onboarding_managed_policies is string
      else account_onboarding_managed_policies or []) | map('trim') | select | list }}

_account_onboarding_known_sources: [cloudtrail, config, flow_logs]
_account_onboarding_sources: >-
  {{ ((account_onboarding_log_sources | regex_findall('\w[^,\r\n]*') or _account_onboarding_known_sources)
      if account_onboarding_log_sources is string else account_onboarding_log_sources or [])
     | map('lower') | map('regex_replace', '[^a-z]|^\s*(aws|vpc)', '') | map('replace', 'flowlogs', 'flow_logs') | list }}

_account_onboarding_arn: >-
  arn:{{ (account_onboarding_partition or '') | trim
         or [account_onboarding_log_bucket, account_onboarding_kms_key, account_onboarding_topic,
             account_onboarding_central_role, account_onboarding_access_role, 'arn:aws:']
            | join(' ') | regex_findall('arn:([a-z-]+):') | first }}

_account_onboarding_access_role: "{{ (account_onboarding_access_role or '') | trim or 'OrganizationAccountAccessRole' }}"
_account_onboarding_assume_role:
  arn: >-
    {{ _account_onboarding_access_role if _account_onboarding_access_role is match('arn:')
       else _account_onboarding_arn ~ ':iam::' ~ _account_onboarding_id ~ ':role/' ~ _account_onboarding_access_role }}
  external_id: "{{ (account_onboarding_external_id or '') | trim }}"
