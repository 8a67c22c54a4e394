# shellcheck shell=bash disable=SC2034
# What the scripts share: the packages that each job needs, and how to get them. Sourcing it enters the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

build_packages=(g++ cmake ninja-build libcli11-dev libfmt-dev nlohmann-json3-dev ocl-icd-opencl-dev opencl-clhpp-headers
  liblapack-dev liblapack64-dev)
test_packages=(libgtest-dev libsimde-dev git make pkg-config qemu-user
  libblas-dev libblas-test libblas64-test liblapack3 liblapacke-dev liblapack-test libopenblas0-pthread
  python3-dev python3-venv python3-numpy python3-threadpoolctl
  pocl-opencl-icd libopenmpi-dev openmpi-bin libscalapack-openmpi-dev scalapack-mpi-test)
host_packages=(python3-scipy python3-sklearn r-base-core r-cran-matrix octave libclblast-dev libeigen3-dev
  libarmadillo-dev)
[[ $HOSTTYPE != x86_64 ]] || host_packages+=(libxsmm-dev)
slow_packages=(python3-pytest)
cross_packages=(g++-powerpc64le-linux-gnu g++-aarch64-linux-gnu googletest llvm-19)
lint_packages=(clang-format-14 clang-tidy-14 shellcheck)

pypi_packages=(ml_dtypes numpy scipy scikit-learn threadpoolctl pytest hypothesis nanobind scikit-build-core matplotlib
  ipykernel)
pypi_slow_packages=(pyscf statsmodels)
pypi_lint_packages=('ruff==0.17.*' 'mypy==2.5.*' scipy-stubs)
nvcc_packages=(nvidia-{cuda-nvcc,cuda-crt,cuda-runtime,cuda-cccl,nvvm}'==13.0.*')
conda_packages=(python=3.12 numpy scipy scikit-learn pytest hypothesis 'libblas=*=*openblas')
conda_blas_packages=(mkl blis 'libopenblas=*=openmp*')
conda_torch_packages=(pytorch-cpu transformers pytest ml_dtypes threadpoolctl)

environments=$PWD/build/environments

step() { printf '\n== [%(%T)T] %s\n' -1 "$*"; }

# timed TITLE COMMAND... is a step that ends with a line of its times, which .ci/run collects.
timed() {
  step "$1"
  local TIMEFORMAT="-- %0R s elapsed, %0U s user, %0S s system: $1"
  time "${@:2}"
}

need_debian() {
  if ! command -v apt-get > /dev/null; then
    echo "This is not Debian; carrying on as if these were installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2> /dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  step "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  "${apt[@]}" update
  "${apt[@]}" install --no-install-recommends "${missing[@]}" > /dev/null
}

# A warning from a newer compiler, or an optional part that is left out, should not stop a user. Both stop CI.
strict=${TILEMUL_STRICT:-OFF}
configure() {
  mkdir -p build
  cmake --preset release -DTILEMUL_WERROR="$strict" "$@" 2>&1 | tee build/configure.log
  local unwanted='Leaving out'
  [[ $HOSTTYPE == x86_64 ]] || unwanted+=' (?!the race against LIBXSMM)'
  if [[ $strict == ON ]] && grep -P "$unwanted" build/configure.log >&2; then
    echo "Every optional part must be built: add what it needs to scripts/lib.sh." >&2
    return 1
  fi
}

# pip compiles no bytecode, since most modules are never imported. The tests import the rest many times, so it is kept.
unset PYTHONDONTWRITEBYTECODE
need_pypi() {
  [[ -x $environments/pypi/bin/pip ]] || /usr/bin/python3 -m venv "$environments/pypi"
  "$environments/pypi/bin/pip" install --quiet --no-compile "$@"
}

python_version() { "$environments/pypi/bin/python" -c 'import sysconfig; print(sysconfig.get_python_version())'; }

# NVIDIA's own wheels stand in for a toolkit that is missing or older than 13.
need_nvcc() {
  ! grep -qE 'release (1[3-9]|[2-9][0-9])' <(nvcc --version 2> /dev/null) || return 0
  [[ $strict == OFF ]] || nvcc_packages+=('nvidia-cublas==13.0.*') # large, and only for the race
  need_pypi --no-deps "${nvcc_packages[@]}"
  PATH=$(echo "$environments"/pypi/lib/python3*/site-packages/nvidia/cu13/bin):$PATH
}

# need_conda ENVIRONMENT PACKAGE...
need_conda() {
  [[ ! -s $environments/$1/conda-meta/history ]] || return 0
  local conda
  conda=$(command -v micromamba mamba conda | head -n 1) || true
  if [[ -z $conda ]]; then
    echo "Testing with conda-forge's packages needs micromamba, mamba or conda on the PATH." >&2
    return 1
  fi
  "$conda" create --quiet --yes --prefix "$environments/$1" --override-channels --channel conda-forge "${@:2}" > /dev/null
}
