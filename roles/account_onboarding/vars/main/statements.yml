---
# What AWS documents for each log source, with one account's values in the lists that `merge` names.
# Stored statements must keep matching these, so a change outside those lists needs a new Sid.
_account_onboarding_trails: "{{ _account_onboarding_arn }}:cloudtrail:*:{{ _account_onboarding_id }}:trail/*"
_account_onboarding_logs: "{{ _account_onboarding_arn }}:logs:*:{{ _account_onboarding_id }}:*"
_account_onboarding_bucket_arn: "{{ _account_onboarding_arn }}:s3:::{{ _account_onboarding_bucket }}"
_account_onboarding_prefix: "{{ _account_onboarding_bucket_arn }}/AWSLogs/{{ _account_onboarding_id }}"

_account_onboarding_bucket_grants:
  - source: cloudtrail
    merge: [aws:SourceArn]
    statement:
      Sid: OnboardingCloudTrailCheck
      Effect: Allow
      Principal: {Service: cloudtrail.amazonaws.com}
      Action: s3:GetBucketAcl
      Resource: "{{ _account_onboarding_bucket_arn }}"
      Condition:
        ArnLike: {aws:SourceArn: "{{ _account_onboarding_trails }}"}
  - source: cloudtrail
    merge: [Resource, aws:SourceArn]
    statement:
      Sid: OnboardingCloudTrailWrite
      Effect: Allow
      Principal: {Service: cloudtrail.amazonaws.com}
      Action: s3:PutObject
      Resource: "{{ _account_onboarding_prefix }}/*"
      Condition:
        StringEquals: {s3:x-amz-acl: bucket-owner-full-control}
        ArnLike: {aws:SourceArn: "{{ _account_onboarding_trails }}"}
  - source: config
    merge: [aws:SourceAccount]
    statement:
      Sid: OnboardingConfigCheck
      Effect: Allow
      Principal: {Service: config.amazonaws.com}
      Action: [s3:GetBucketAcl, s3:ListBucket]
      Resource: "{{ _account_onboarding_bucket_arn }}"
      Condition:
        StringEquals: {aws:SourceAccount: "{{ _account_onboarding_id }}"}
  - source: config
    merge: [Resource, aws:SourceAccount]
    statement:
      Sid: OnboardingConfigWrite
      Effect: Allow
      Principal: {Service: config.amazonaws.com}
      Action: s3:PutObject
      Resource: "{{ _account_onboarding_prefix }}/Config/*"
      Condition:
        StringEquals: {s3:x-amz-acl: bucket-owner-full-control, aws:SourceAccount: "{{ _account_onboarding_id }}"}
  - source: flow_logs
    merge: [aws:SourceAccount, aws:SourceArn]
    statement:
      Sid: OnboardingFlowLogsCheck
      Effect: Allow
      Principal: {Service: delivery.logs.amazonaws.com}
      Action: [s3:GetBucketAcl, s3:ListBucket]
      Resource: "{{ _account_onboarding_bucket_arn }}"
      Condition:
        StringEquals: {aws:SourceAccount: "{{ _account_onboarding_id }}"}
        ArnLike: {aws:SourceArn: "{{ _account_onboarding_logs }}"}
  - source: flow_logs
    merge: [Resource, aws:SourceAccount, aws:SourceArn]
    statement:
      Sid: OnboardingFlowLogsWrite
      Effect: Allow
      Principal: {Service: delivery.logs.amazonaws.com}
      Action: s3:PutObject
      Resource: "{{ _account_onboarding_prefix }}/*"
      Condition:
        StringEquals: {s3:x-amz-acl: bucket-owner-full-control, aws:SourceAccount: "{{ _account_onboarding_id }}"}
        ArnLike: {aws:SourceArn: "{{ _account_onboarding_logs }}"}

_account_onboarding_key_grants:
  - source: cloudtrail
    merge: [aws:SourceArn, kms:EncryptionContext:aws:cloudtrail:arn]
    statement:
      Sid: OnboardingCloudTrailEncrypt
      Effect: Allow
      Principal: {Service: cloudtrail.amazonaws.com}
      Action: kms:GenerateDataKey*
      Resource: "*"
      Condition:
        ArnLike: {aws:SourceArn: "{{ _account_onboarding_trails }}"}
        StringLike: {kms:EncryptionContext:aws:cloudtrail:arn: "{{ _account_onboarding_trails }}"}
  # CloudTrail needs Decrypt when the bucket has an S3 Bucket Key.
  - source: cloudtrail
    merge: [aws:SourceArn]
    statement:
      Sid: OnboardingCloudTrailUseKey
      Effect: Allow
      Principal: {Service: cloudtrail.amazonaws.com}
      Action: [kms:Decrypt, kms:DescribeKey]
      Resource: "*"
      Condition:
        ArnLike: {aws:SourceArn: "{{ _account_onboarding_trails }}"}
  - source: config
    merge: [aws:SourceAccount]
    statement:
      Sid: OnboardingConfigEncrypt
      Effect: Allow
      Principal: {Service: config.amazonaws.com}
      Action: [kms:Decrypt, kms:GenerateDataKey]
      Resource: "*"
      Condition:
        StringEquals: {aws:SourceAccount: "{{ _account_onboarding_id }}"}
  - source: flow_logs
    merge: [aws:SourceAccount, aws:SourceArn]
    statement:
      Sid: OnboardingFlowLogsEncrypt
      Effect: Allow
      Principal: {Service: delivery.logs.amazonaws.com}
      Action: [kms:Encrypt, kms:Decrypt, kms:ReEncrypt*, kms:GenerateDataKey*, kms:DescribeKey]
      Resource: "*"
      Condition:
        StringEquals: {aws:SourceAccount: "{{ _account_onboarding_id }}"}
        ArnLike: {aws:SourceArn: "{{ _account_onboarding_logs }}"}

_account_onboarding_topic_grants:
  - source: cloudtrail
    merge: [aws:SourceArn]
    statement:
      Sid: OnboardingCloudTrailPublish
      Effect: Allow
      Principal: {Service: cloudtrail.amazonaws.com}
      Action: sns:Publish
      Resource: "{{ _account_onboarding_topic }}"
      Condition:
        ArnLike: {aws:SourceArn: "{{ _account_onboarding_trails }}"}
  - source: config
    merge: [aws:SourceAccount]
    statement:
      Sid: OnboardingConfigPublish
      Effect: Allow
      Principal: {Service: config.amazonaws.com}
      Action: sns:Publish
      Resource: "{{ _account_onboarding_topic }}"
      Condition:
        StringEquals: {aws:SourceAccount: "{{ _account_onboarding_id }}"}
