"""app.ts in Python: a VPC, a PostgreSQL database, and the migrations that each deployment applies to it."""

from pathlib import Path

from aws_cdk import App, CfnOutput, Duration, Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_rds as rds
from cdk_commandrunner import CommandRunner, Secret, Source
from constructs import Construct


class OrdersStack(Stack):
    def __init__(self, scope: Construct, name: str) -> None:
        super().__init__(scope, name)

        vpc = ec2.Vpc(self, "Vpc", max_azs=2, nat_gateways=1)
        db = rds.DatabaseInstance(
            self,
            "Db",
            vpc=vpc,
            engine=rds.DatabaseInstanceEngine.postgres(version=rds.PostgresEngineVersion.VER_16),
            instance_type=ec2.InstanceType("t4g.micro"),
            allocated_storage=20,
            storage_encrypted=True,
        )
        if db.secret is None:
            raise ValueError("The database has no secret.")

        migrate = CommandRunner(
            self,
            "Migrate",
            command="./migrate.sh",
            source=Source.from_asset(str(Path(__file__).parent / "migrations")),
            vpc=vpc,
            secrets={
                "PGHOST": Secret.from_secrets_manager(db.secret, "host"),
                "PGUSER": Secret.from_secrets_manager(db.secret, "username"),
                "PGPASSWORD": Secret.from_secrets_manager(db.secret, "password"),
            },
            timeout=Duration.minutes(30),
            # Just after the boot, rpm may be locked, and the script's dnf install then fails.
            retries=5,
        )
        migrate.connections.allow_to_default_port(db)
        migrate.node.add_dependency(db)

        CfnOutput(self, "SchemaVersion", value=migrate.value("Schema.Version"))


app = App()
OrdersStack(app, "Orders")
app.synth()
