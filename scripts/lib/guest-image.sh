# shellcheck shell=bash
# Makes the guest's kernel and initial file system from Debian's packages. Needs base.sh.

: "${root:?}"
guest_modules=(virtio_pci 9pnet_virtio 9p veth sch_prio sch_netem cls_u32 crc32_generic rdma_rxe
  rdma_ucm dummy)
guest_packages=(qemu-system-x86 busybox-static cpio kmod iproute2 ibverbs-providers ibverbs-utils
  rdmacm-utils perftest)

# Named after its recipe, so that checkouts share an image exactly when they would make the same one.
guest_image=${XDG_CACHE_HOME:-$HOME/.cache}/baton/guest-$(
  cat "$root"/scripts/lib/guest-{image.sh,init} | cksum | cut -d ' ' -f 1
)

download_kernel() {
  local package
  package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2; exit}')
  [[ -n $package ]] && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package"
}

# Unpacks the kernel, without installing it, into ./kernel.
unpack_kernel() {
  # The package lists may be absent, or name a kernel that the mirror has since replaced.
  download_kernel 2>/dev/null || {
    if can_install; then apt_get update || true; fi
    download_kernel
  } || {
    say "cannot download Debian's linux-image-amd64. On Debian, run: sudo apt-get update"
    return 1
  }
  dpkg-deb -x linux-image-*.deb kernel
}

# Turns ./kernel into ./image.
assemble_image() {
  local PATH=$PATH:/usr/sbin:/sbin release module
  release=$(ls kernel/lib/modules) &&
    depmod -b kernel "$release" &&
    mkdir -p image initrd/{bin,modules,host} &&
    modprobe -d "$PWD/kernel" -S "$release" -a --show-depends "${guest_modules[@]}" >needed ||
    return 1
  while read -r module; do
    cp "$module" initrd/modules/ || return 1
    echo "${module##*/}" >>initrd/modules/order
  done < <(awk '$1 == "insmod" && !seen[$2]++ {print $2}' needed)
  cp /bin/busybox initrd/bin/ &&
    install -m 755 "$root/scripts/lib/guest-init" initrd/init &&
    (cd initrd && find . | cpio --quiet -o -H newc) >image/initrd &&
    cp "kernel/boot/vmlinuz-$release" image/vmlinuz
}

# Makes sure that the guest can boot from $guest_image, or says why not and fails.
prepare_guest() {
  if [[ $(uname -sm) != 'Linux x86_64' ]] || ! has dpkg-deb; then
    say "the guest runs the host's own programs on Debian's kernel, so it needs Debian on x86-64"
    return 1
  fi
  install_packages "the Soft-RoCE guest" "${guest_packages[@]}" || return 1
  [[ ! -d $guest_image ]] || return 0

  say "making the guest's image in $guest_image"
  local work
  mkdir -p "${guest_image%/*}" && work=$(mktemp -d "$guest_image.XXXXXX") || return 1
  # The rename publishes a whole image or none. When two race, either one's will do.
  (
    trap 'rm -rf "$work"' EXIT
    cd "$work" && unpack_kernel && assemble_image && mv -T image "$guest_image" 2>/dev/null
  ) >&2 || [[ -d $guest_image ]]
}
