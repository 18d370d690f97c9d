# shellcheck shell=bash
# Sourced by .ci/services. The tests start their own control plane on free loopback ports.
# Debian has no API server, so the programs come from conda-forge.

command -v openssl >/dev/null || apt_install openssl

if ! type etcd kube-apiserver kube-controller-manager kube-scheduler kubectl kustomize helm >/dev/null 2>&1; then
    kubernetes_root=$PWD/target/tools/kubernetes
    # A failure here fails only the tests that need these programs.
    [ -x "$kubernetes_root/bin/kube-apiserver" ] ||
        micromamba create --quiet --yes --prefix "$kubernetes_root" --channel conda-forge \
            kubernetes-server=1.34 kubernetes-client=1.34 etcd kubernetes-helm kustomize ||
        echo "Kubernetes could not be installed: it needs micromamba and conda-forge." >&2
    export PATH="$PATH:$kubernetes_root/bin"
fi
