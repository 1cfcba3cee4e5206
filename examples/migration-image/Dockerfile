# psql, and the migrations of examples/migration. Build it from examples/:
#   docker build --platform linux/amd64 --file migration-image/Dockerfile --tag REPOSITORY_URI:1 .
FROM postgres:17-alpine
COPY migration /migration
WORKDIR /migration
USER postgres
