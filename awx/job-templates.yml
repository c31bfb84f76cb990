---
# Declares "Onboard an AWS account" in AWX: survey, preview with diff, approval, apply. See docs/awx.md.
- name: Declare the onboarding workflow
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    awx_organization: Default
    awx_project: sharedpolicy
    awx_playbook: playbooks/onboard_account.yml
    awx_inventory: localhost
    awx_credential: Central AWS account
    awx_execution_environment: sharedpolicy-ee
    # The same for every account, so kept out of the survey.
    awx_central_variables:
      account_onboarding_log_bucket: example-logs
      account_onboarding_central_role: central-auditor
  tasks:
    - name: Declare the preview and apply templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        job_type: "{{ item.job_type }}"
        diff_mode: true
        organization: "{{ awx_organization }}"
        project: "{{ awx_project }}"
        playbook: "{{ awx_playbook }}"
        inventory: "{{ awx_inventory }}"
        credentials: ["{{ awx_credential }}"]
        execution_environment: "{{ awx_execution_environment }}"
        extra_vars: "{{ awx_central_variables }}"
        allow_simultaneous: true
      loop:
        - {name: Preview account onboarding, job_type: check}
        - {name: Apply account onboarding, job_type: run}

    - name: Declare the workflow and its survey
      awx.awx.workflow_job_template:
        name: Onboard an AWS account
        organization: "{{ awx_organization }}"
        allow_simultaneous: true
        survey_enabled: true
        survey_spec:
          name: Onboard an AWS account
          description: Nothing changes until the preview has been approved.
          spec:
            # Text, since an integer would lose a leading zero.
            - variable: account_onboarding_account_id
              question_name: Account id
              question_description: 12 digits. Spaces and dashes are ignored.
              type: text
              required: true
            - variable: account_onboarding_state
              question_name: Onboard (present) or offboard (absent)
              type: multiplechoice
              choices: [present, absent]
              default: present
              required: true
            - variable: account_onboarding_log_sources
              question_name: Log sources
              type: multiselect
              choices: [cloudtrail, config, flow_logs]
              default: "cloudtrail\nconfig\nflow_logs"
              required: true
            - variable: account_onboarding_account_role
              question_name: Role in the new account
              type: text
              default: auditor
              required: true
            - variable: account_onboarding_managed_policies
              question_name: Managed policies for that role
              question_description: Names or ARNs, one to a line.
              type: textarea
              default: SecurityAudit
              required: false
        workflow_nodes:
          - identifier: preview
            unified_job_template:
              name: Preview account onboarding
              type: job_template
              organization: {name: "{{ awx_organization }}"}
            related:
              success_nodes: [{identifier: approval}]
          - identifier: approval
            unified_job_template:
              name: Approve the previewed changes
              type: workflow_approval
              timeout: 86400
            related:
              success_nodes: [{identifier: apply}]
          - identifier: apply
            unified_job_template:
              name: Apply account onboarding
              type: job_template
              organization: {name: "{{ awx_organization }}"}
