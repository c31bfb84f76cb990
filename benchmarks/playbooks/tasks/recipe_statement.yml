---
- name: Read the bucket's policy
  amazon.aws.s3_bucket_info:
    name: "{{ bucket | default('example-logs') }}"
    bucket_facts: {bucket_policy: true}
  register: info

- name: Write it back with our statement
  amazon.aws.s3_bucket:
    name: "{{ bucket | default('example-logs') }}"
    policy: "{{ stored | combine({'Statement': others | list + [item]}) | to_json }}"
  vars:
    stored: "{{ info.buckets[0].bucket_policy.Policy | from_json }}"
    others: "{{ stored.Statement | rejectattr('Sid', 'eq', item.Sid) }}"
