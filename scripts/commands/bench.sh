# Measure against the speed and fairness targets; words choose the rows: [WORD...]

need_packages "${BUILD_PACKAGES[@]}" "${PYTHON_PACKAGES[@]}" libbenchmark-dev valgrind
need_python test
build "$BUILD" BENCHMARKS PYTHON
say "Measuring. All the rows take about 13 minutes; times need an otherwise idle machine."
built_python benchmarks/report.py "$BUILD/benchmarks/nearpick_benchmarks" "$@"
