stubs: {alembic: stubs/alembic.sh}
secrets:
  arn:aws:secretsmanager:us-east-1:123456789012:secret:rds!db-1-AbCdEf: '{"username": "migrator", "password": "tulip-Kettle"}'
steps:
  - template: migration-alembic.yaml
    parameters:
      Bucket: my-artifacts
      SubnetId: subnet-0a1b2c3d4e5f60718
      ClientGroupId: sg-0a1b2c3d4e5f60718
      Host: db.internal
      SecretArn: arn:aws:secretsmanager:us-east-1:123456789012:secret:rds!db-1-AbCdEf
    expect:
      outputs: {Revision: orders}
      resources:
        Migration: {log: {contains: alembic upgrade head on db.internal}}

  # Choosing what a rollback does runs nothing.
  - parameters: {OnRollback: Downgrade}
    expect: {resources: {Migration: {runs: 0}}}
