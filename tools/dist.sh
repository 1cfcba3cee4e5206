#!/usr/bin/env bash
# Fills dist/: the provider's zip, its template, one archive of the command line for each OS/ARCH, and their checksums.
# Usage: dist.sh VERSION LDFLAGS ZIP TEMPLATE OS/ARCH...
set -euo pipefail

version=$1 ldflags=$2 package=$3 template=$4
shift 4

if [[ " $* " == *" windows/"* ]] && ! command -v zip >/dev/null; then
  echo "The Windows archive needs zip. Install it, or leave windows out of PLATFORMS." >&2
  exit 1
fi

rm -rf dist
mkdir dist
# The version is in the name, because only a new key in S3 makes CloudFormation register the zip again.
cp "$package" "dist/${package%.zip}-$version.zip"
cp "$template" dist/install.yaml

for platform; do
  name=commandrunner-$version-${platform/\//-}
  echo "Building $name"
  GOOS=${platform%/*} GOARCH=${platform#*/} \
    go build -buildvcs=false -ldflags "$ldflags" -o "dist/$name/" ./cmd/commandrunner
  cp -R README.md manual docs examples CHANGELOG.md scoped-role.yaml deploy dist/install.yaml "dist/$name/" # the manual links to all of these
  cp build/agents/*.gz "dist/$name/" # for try --aws
  if [[ $platform == windows/* ]]; then
    (cd dist && zip -qr "$name.zip" "$name")
  else
    tar -C dist -czf "dist/$name.tar.gz" "$name"
  fi
  rm -r "dist/$name"
done

cd dist
files=(*)
if command -v sha256sum >/dev/null; then
  sha256sum "${files[@]}"
else
  shasum -a 256 "${files[@]}"
fi | tee SHA256SUMS
