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
  {{ (account_onboarding_managed_policies | regex_findall('[\w+=.@/:-]+') if account_onboarding_managed_policies is string
      else account_onboarding_managed_policies or []) | map('trim') | select | list }}

_account_onboarding_known_sources: [cloudtrail, config, flow_logs]
_account_onboarding_sources: >-
  {{ (account_onboarding_log_sources if account_onboarding_log_sources is iterable and account_onboarding_log_sources is not string
      else (account_onboarding_log_sources or '') | regex_findall('\w[^,\r\n]*') or _account_onboarding_known_sources)
     | map('lower') | map('regex_replace', '[^a-z]|^\s*(aws|vpc)', '') | map('replace', 'flowlogs', 'flow_logs') | list }}

_account_onboarding_region: "{{ lookup('env', 'AWS_REGION') or lookup('env', 'AWS_DEFAULT_REGION') }}"
_account_onboarding_arn: >-
  arn:{{ (account_onboarding_partition or '') | trim
         or [account_onboarding_log_bucket, account_onboarding_kms_key, account_onboarding_topic,
             account_onboarding_central_role, account_onboarding_access_role] | join(' ')
            | regex_findall('arn:([a-z-]+):') | first | default('')
         or (['aws'] + _account_onboarding_region | regex_findall('^(us-gov|cn)-')) | join('-') }}
# A role's name does not tell the modules its partition, but a region does.
_account_onboarding_iam_regions: {"arn:aws-us-gov": us-gov-west-1, "arn:aws-cn": cn-north-1}

_account_onboarding_access_role: "{{ (account_onboarding_access_role or '') | trim or 'OrganizationAccountAccessRole' }}"
_account_onboarding_assume_role:
  arn: >-
    {{ _account_onboarding_access_role if _account_onboarding_access_role is match('arn:')
       else _account_onboarding_arn ~ ':iam::' ~ _account_onboarding_id ~ ':role/' ~ _account_onboarding_access_role }}
  external_id: "{{ (account_onboarding_external_id or '') | trim }}"
