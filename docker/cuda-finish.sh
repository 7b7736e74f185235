#!/bin/sh
# The last step of Dockerfile.cuda: makes the prefix's libraries known, sets the stub aside, and checks that all is there.
set -eu
prefix=/opt/tessella

fail() {
  echo "$*" >&2
  exit 1
}
for file in bin/tessella share/tessella/inputs lib/stubs/libcuda.so; do
  [ -e "$prefix/$file" ] || fail "The prefix has no $file, or only a link that leads out of it."
done

printf '%s\n' "$prefix/lib" "$prefix/lib64" >/etc/ld.so.conf.d/10-tessella.conf
ldconfig
install -D -m 644 "$prefix/lib/stubs/libcuda.so" /opt/cuda-stub/libcuda.so.1
ln -s "$prefix/share/tessella" /usr/local/share/tessella

if ldd "$prefix/bin/tessella" | grep 'libcuda\.so\.1 => /' >&2; then
  fail "That libcuda would hide the host's. Remove it from the prefix or the base."
fi
# The driver opens these at run time, so ldd does not list them.
for library in libnvrtc.so libnvrtc-builtins.so; do
  ldconfig -p | grep -qF "$library." || fail "Neither the prefix's lib nor the base has $library, which formulas need."
done
# Scripts and links that lead nowhere make ldd fail, and lack nothing.
missing=$(LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/opt/cuda-stub" \
  ldd "$prefix"/bin/* "$prefix"/lib*/*.so* 2>&1 | grep 'not found' | sort -u)
[ -z "$missing" ] || fail "Libraries are missing or too old. Add them to the prefix, or name their packages in PACKAGES:
$missing"
