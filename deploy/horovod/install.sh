#!/bin/sh
# Build Horovod against the torch of the given Python:  deploy/horovod/install.sh .venv/bin/python
# Needs g++ and the `train` extra. Where torch sees a GPU it builds with NCCL, and needs the CUDA toolkit too.
set -eu
python=${1:-python}
"$python" -c 'import horovod.torch as hvd; hvd.init' 2>/dev/null && exit 0

bin=$("$python" -c 'import sysconfig; print(sysconfig.get_path("scripts"))')
export PATH="$bin:$PATH"
export ZAMLER_CXX="${CXX:-g++}"
CXX=$(cd "$(dirname "$0")" && pwd)/cxx20
export CXX MAKEFLAGS="-j$(getconf _NPROCESSORS_ONLN)" CMAKE_POLICY_VERSION_MINIMUM=3.5
export HOROVOD_WITH_PYTORCH=1 HOROVOD_WITH_GLOO=1
export HOROVOD_WITHOUT_MPI=1 HOROVOD_WITHOUT_TENSORFLOW=1 HOROVOD_WITHOUT_MXNET=1

if "$python" -c 'import sys, torch; sys.exit(not torch.cuda.is_available())'; then
    # Use torch's own NCCL, whose package lacks the plain name that the linker looks for.
    nccl=$("$python" -c 'import nvidia.nccl; print(*nvidia.nccl.__path__)')
    ln -sf libnccl.so.2 "$nccl/lib/libnccl.so"
    HOROVOD_BUILD_CUDA_CC_LIST=$("$python" -c 'import torch; print(*torch.cuda.get_device_capability(), sep="")')
    export HOROVOD_BUILD_CUDA_CC_LIST HOROVOD_GPU_OPERATIONS=NCCL HOROVOD_NCCL_LINK=SHARED
    export HOROVOD_NCCL_INCLUDE="$nccl/include" HOROVOD_NCCL_LIB="$nccl/lib"
fi

echo "Building Horovod, which takes a few minutes." >&2
"$python" -m pip install --quiet cffi cmake wheel
# A cached wheel may have been built against another torch.
"$python" -m pip install --quiet --no-build-isolation --no-cache-dir --force-reinstall --no-deps horovod==0.28.1
"$python" -m pip install --quiet horovod==0.28.1
