#!/usr/bin/env bash
# Builds the machine that make test-vm boots: Debian 12 with cloud-init, systemd, curl, wget and Docker.
# Usage: image.sh FOLDER. It writes disk.raw, vmlinuz and initrd there, and two shells for container images.
set -euo pipefail

out=$1
for program in mmdebstrap mke2fs qemu-system-x86_64 qemu-img socat; do
	if ! PATH=$PATH:/usr/sbin command -v "$program" >/dev/null; then
		echo "This needs $program. On Debian and Ubuntu:" >&2
		echo "  sudo apt-get install qemu-system-x86 qemu-utils mmdebstrap debian-archive-keyring socat e2fsprogs" >&2
		exit 1
	fi
done
mkdir -p "$out"
if ((EUID != 0)); then
	echo "Building the image needs root, once. Run this, and then make test-vm again:" >&2
	echo "  sudo bash $0 $out" >&2
	exit 1
fi

echo "Building the virtual machine's image, which takes a few minutes and 2 GB." >&2
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

packages=linux-image-cloud-amd64,tiny-initramfs,systemd,systemd-sysv,udev,dbus,libpam-systemd,cloud-init,sudo,procps,psmisc,curl,wget
packages+=,docker.io
# shellcheck disable=SC2016 # mmdebstrap gives its hooks $1.
mmdebstrap --quiet --variant=apt --architectures=amd64 --include="$packages" \
	--customize-hook='chroot "$1" sh -c "cd /srv && apt-get -qq -o APT::Sandbox::User=root download systemd cloud-init"' \
	--customize-hook='chroot "$1" sh -c "cd /opt && apt-get -qq -o APT::Sandbox::User=root download busybox-static bash-static"' \
	bookworm "$root"

write() {
	mkdir -p "$root${1%/*}"
	cat >"$root$1"
}

# Nothing may ask a metadata address. The kernel's command line says where the user data is.
write /etc/cloud/cloud.cfg.d/90-test.cfg <<'END'
datasource_list: [NoCloud]
network: {config: disabled}
# The image lacks the programs for these.
ssh_genkeytypes: []
resize_rootfs: false
growpart: {mode: "off"}
locale: false
END

write /etc/systemd/network/test.network <<'END'
[Match]
Type=ether
[Network]
Address=10.0.2.15/24
LinkLocalAddressing=no
END

# The tests' window into the machine.
write /etc/systemd/system/test-shell.service <<'END'
[Unit]
DefaultDependencies=no
[Service]
ExecStart=/bin/sh -c 'exec <>/dev/ttyS1 >&0 2>&0; stty raw -echo; cat | bash'
Restart=always
OOMScoreAdjust=-1000
[Install]
WantedBy=sysinit.target
END

# These stand in for the instance's role and for AWS's endpoints.
write /etc/systemd/system.conf.d/test.conf <<'END'
[Manager]
DefaultEnvironment=AWS_ENDPOINT_URL=http://10.0.2.100 AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_EC2_METADATA_DISABLED=true
END

echo '/dev/vda / ext4 defaults 0 0' >"$root/etc/fstab"
echo test >"$root/etc/hostname"
: >"$root/etc/resolv.conf"
chroot "$root" useradd --create-home --shell /bin/bash ec2-user
chroot "$root" systemctl --quiet enable systemd-networkd.service test-shell.service
chroot "$root" systemctl --quiet mask apt-daily.timer apt-daily-upgrade.timer fstrim.timer e2scrub_all.timer dpkg-db-backup.timer
# Only the tests of containers start Docker, which takes a while.
chroot "$root" systemctl --quiet disable docker.service docker.socket containerd.service

for package in "$root"/opt/*.deb; do
	dpkg-deb --extract "$package" "$root/opt/shells"
done
install -m 755 "$root/opt/shells/bin/busybox" "$root/opt/shells/bin/bash-static" "$out/"
rm -r "$root"/opt/*.deb "$root/opt/shells"

kernel=$(ls "$root/lib/modules")
mount -t proc proc "$root/proc"
chroot "$root" mktirfs -o /initrd -m no -M no --include-modules=virtio_pci,virtio_blk "$kernel" || failed=$?
umount "$root/proc"
[[ -z ${failed-} ]]

install -m 644 "$root/boot/vmlinuz-$kernel" "$out/vmlinuz"
install -m 644 "$root/initrd" "$out/initrd"
rm -f "$out/disk.new"
mke2fs -q -t ext4 -d "$root" "$out/disk.new" 3000M
chmod 644 "$out/disk.new"
mv "$out/disk.new" "$out/disk.raw"
