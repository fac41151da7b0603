#!/bin/sh
# Runs the addon's tests under AddressSanitizer, with GCC on Linux. Arguments go to vitest.
set -eu
cd "$(dirname "$0")/../../.."
export SCONCE_SANITIZE=1 CI=true
node packages/backend-libtorch/test/set-up.js

# Node is not built with the sanitizer, so its runtime is preloaded. Node and LibTorch both keep memory until exit.
LD_PRELOAD="$(c++ -print-file-name=libasan.so) $(c++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
  node node_modules/vitest/vitest.mjs run packages/backend-libtorch --exclude '**/toolchain.test.ts' "$@"
