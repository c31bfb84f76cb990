---
# Results outlive the role, and an earlier run's must not be published for this one.
- name: Start with no results
  ansible.builtin.set_fact:
    _account_onboarding_plan: {}
    _account_onboarding_event_bus: {}
    _account_onboarding_log_bucket: {}
    _account_onboarding_kms_key: {}
    _account_onboarding_topic: {}
    _account_onboarding_central_role: {}
    _account_onboarding_accounts: {}

# Every step that reads a policy gets the external id, so that it can mask it.
- name: Change the policies
  block:
    - name: Check the answers, and that every central policy has room
      sharedpolicy.aws.account_onboarding_step:
        step: plan
        answers: "{{ _account_onboarding_answers }}"
        external_id: "{{ account_onboarding_external_id or omit }}"
        lock: "{{ account_onboarding_lock or omit }}"
      register: _account_onboarding_plan

    - name: The accounts may send to the event bus
      sharedpolicy.aws.account_onboarding_step:
        step: event_bus
        answers: "{{ _account_onboarding_answers }}"
        earlier: "{{ _account_onboarding_earlier }}"
        external_id: "{{ account_onboarding_external_id or omit }}"
        lock: "{{ account_onboarding_lock or omit }}"
      when: _account_onboarding_plan.has_work[0]
      register: _account_onboarding_event_bus

    - name: The log sources may write to the bucket
      sharedpolicy.aws.account_onboarding_step:
        step: log_bucket
        answers: "{{ _account_onboarding_answers }}"
        earlier: "{{ _account_onboarding_earlier }}"
        external_id: "{{ account_onboarding_external_id or omit }}"
        lock: "{{ account_onboarding_lock or omit }}"
      when: _account_onboarding_plan.has_work[1]
      register: _account_onboarding_log_bucket

    - name: The log sources may use the key
      sharedpolicy.aws.account_onboarding_step:
        step: kms_key
        answers: "{{ _account_onboarding_answers }}"
        earlier: "{{ _account_onboarding_earlier }}"
        external_id: "{{ account_onboarding_external_id or omit }}"
        lock: "{{ account_onboarding_lock or omit }}"
      when: _account_onboarding_plan.has_work[2]
      register: _account_onboarding_kms_key

    - name: The log sources may publish to the topic
      sharedpolicy.aws.account_onboarding_step:
        step: topic
        answers: "{{ _account_onboarding_answers }}"
        earlier: "{{ _account_onboarding_earlier }}"
        external_id: "{{ account_onboarding_external_id or omit }}"
        lock: "{{ account_onboarding_lock or omit }}"
      when: _account_onboarding_plan.has_work[3]
      register: _account_onboarding_topic

    - name: The central role may assume each account's role
      sharedpolicy.aws.account_onboarding_step:
        step: central_role
        answers: "{{ _account_onboarding_answers }}"
        earlier: "{{ _account_onboarding_earlier }}"
        external_id: "{{ account_onboarding_external_id or omit }}"
        lock: "{{ account_onboarding_lock or omit }}"
      when: _account_onboarding_plan.has_work[4]
      register: _account_onboarding_central_role

    # Last, so that central access is revoked even if an account can no longer be entered.
    - name: Each account's role trusts the central role and has the managed policies
      sharedpolicy.aws.account_onboarding_step:
        step: accounts
        answers: "{{ _account_onboarding_answers }}"
        earlier: "{{ _account_onboarding_earlier }}"
        external_id: "{{ account_onboarding_external_id or omit }}"
        lock: "{{ account_onboarding_account_lock or omit }}"
      when: _account_onboarding_plan.has_work[5]
      register: _account_onboarding_accounts
  always:
    - name: Sum up
      sharedpolicy.aws.account_onboarding_step:
        step: report
        answers: "{{ _account_onboarding_answers }}"
        earlier: "{{ _account_onboarding_earlier }}"
      when: _account_onboarding_plan.outcome is defined
      register: account_onboarding_result

    - name: Publish what changed
      ansible.builtin.set_stats:
        data:
          account_onboarding: "{{ account_onboarding_result.accounts }}"
          account_onboarding_summary: "{{ account_onboarding_result.summary }}"
          account_onboarding_change_ids: "{{ account_onboarding_result.change_ids }}"
      when: _account_onboarding_plan.outcome is defined
