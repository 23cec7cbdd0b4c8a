# Test the xDS server with real clients and an API server, then measure it: [tests | bench | PYTEST OPTION...]

need_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}" curl openssl
need_python test

# The guide's first command. It goes in a folder of its own, as the extra has top-level packages
# named `envoy` and `test`. The variables make the build's commands those that ccache has seen.
say 'Installing ".[serve]" in build/serve'
site=$PWD/build/serve
rm -rf "$site"
CXX=${CXX:-c++} SKBUILD_BUILD_DIR=build/serve-wheel SKBUILD_CMAKE_BUILD_TYPE=None \
  SKBUILD_CMAKE_DEFINE=NEARPICK_FETCH_DEPENDENCIES=OFF \
  pip_install --no-build-isolation --no-compile --target "$site" ".[serve]"

# The API server's harness is the sidecar's.
run_tests() {
  NEARPICK_SERVE_TESTS=1 PYTHONPATH=$site:$PWD/tests/integration/sidecar \
    PATH=$site/bin:$VENV/bin:$PATH in_namespace python -m pytest tests/integration/serve "$@"
}

measure() {
  say "Measuring the server"
  PYTHONPATH=$site "$VENV/bin/python" benchmarks/serve_costs.py
}

if [[ ${1:-} == bench ]]; then
  measure
  exit
fi
need_namespace
need_envoy
need_kubernetes
if (($#)) && [[ $* != tests ]]; then
  run_tests "$@"
  exit
fi

# The tests mostly wait, so two halves run at once, each in a namespace of its own.
half="test_real_clients or test_guide or test_protocol"
run_tests -k "$half" >build/serve-tests.log 2>&1 &
first=$!
status=0
run_tests -k "not ($half)" || status=$?
wait "$first" || status=$?
cat build/serve-tests.log
((status == 0)) || exit "$status"
(($#)) || measure
