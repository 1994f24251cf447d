# The simulator's checks that are too heavy for `make test`.
.PHONY: bench-simulate check-report report-packages
bench-simulate: build/autoscaler test-packages
	@$(RUN_BENCHMARK) spec/bench/simulate.lua

report-packages:
	@scripts/install-packages report

# Leaves a picture in build/report.png, of which docs/report.png is a copy.
check-report: build/autoscaler test-packages report-packages
	@tools=$$(scripts/install-test-tools) && PATH=$$tools AUTOSCALER=build/autoscaler luajit "$$(command -v busted)" spec/browser/report_spec.lua
