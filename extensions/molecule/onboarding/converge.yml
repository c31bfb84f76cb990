---
- name: Onboard two accounts
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars/standin.yml, ../shared/vars/onboarding.yml]
  environment: "{{ standin.environment }}"
  tasks:
    - name: Onboard each
      ansible.builtin.include_role:
        name: sharedpolicy.aws.account_onboarding
      loop: "{{ accounts }}"
      loop_control:
        loop_var: account_onboarding_account_id
