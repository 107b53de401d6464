#!/bin/bash
# Installs Kubernetes on stock Ubuntu or Debian. Each download is checked against the sum published beside it.
# usage: bulkhead-install KUBERNETES CONTAINERD RUNC CNI MIRROR|- [PACKAGE...]
set -euo pipefail
kubernetes=$1 containerd=$2 runc=$3 cni=$4 mirror=$5
shift 5
arch=$(dpkg --print-architecture)
cd "$(mktemp -d -p /var/tmp)"

packages=("$@")
for tool in curl iptables conntrack; do
	command -v $tool >/dev/null || packages+=("$tool")
done
if [[ -n ${packages[*]} ]]; then
	apt=(apt-get -qy -o DPkg::Lock::Timeout=600 -o Acquire::Retries=5)
	"${apt[@]}" update
	DEBIAN_FRONTEND=noninteractive "${apt[@]}" install --no-install-recommends "${packages[@]}"
fi

# fetch HOST FOLDER FILE SUMS: SUMS holds the file's sum alone, or a list with names.
fetch() {
	local base=https://$1/$2 sum
	[[ $mirror == - ]] || base=$mirror/$2
	curl -fsSL --retry 10 --retry-all-errors --connect-timeout 20 -o "$3" "$base/$3" -o sums "$base/$4"
	sum=$(awk -v name="$3" 'length($1) == 64 && (NF == 1 || $2 == name || $2 == "*" name) { print $1; exit }' sums)
	sha256sum --check --strict <<<"$sum  $3"
}

archive=containerd-$containerd-linux-$arch.tar.gz
fetch github.com "containerd/containerd/releases/download/v$containerd" "$archive" "$archive.sha256sum"
tar -C /usr/local -xzf "$archive"
fetch github.com "opencontainers/runc/releases/download/v$runc" "runc.$arch" runc.sha256sum
install "runc.$arch" /usr/local/sbin/runc
archive=cni-plugins-linux-$arch-v$cni.tgz
fetch github.com "containernetworking/plugins/releases/download/v$cni" "$archive" "$archive.sha256"
mkdir -p /opt/cni/bin
tar -C /opt/cni/bin -xzf "$archive"
for program in kubelet kubeadm kubectl; do
	fetch dl.k8s.io "release/$kubernetes/bin/linux/$arch" $program $program.sha256
	install $program /usr/bin/
done
cd /
rm -r "$OLDPWD"

printf '%s\n' overlay br_netfilter >/etc/modules-load.d/bulkhead.conf
modprobe -a overlay br_netfilter
sysctl -p /etc/sysctl.d/99-bulkhead.conf
install -D -m 644 /etc/bulkhead/containerd.toml /etc/containerd/config.toml
cat >/etc/systemd/system/containerd.service <<'UNIT'
[Unit]
Description=Container runtime
After=network.target
[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Restart=always
Delegate=yes
KillMode=process
TasksMax=infinity
LimitNOFILE=1048576
OOMScoreAdjust=-999
[Install]
WantedBy=multi-user.target
UNIT
cat >/etc/systemd/system/kubelet.service <<'UNIT'
[Unit]
Description=Kubernetes node agent
After=containerd.service
ConditionPathExists=/var/lib/kubelet/config.yaml
StartLimitIntervalSec=0
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=5
[Install]
WantedBy=multi-user.target
UNIT
systemctl daemon-reload
systemctl enable containerd kubelet
systemctl restart containerd
