CARGO ?= cargo
BD_RELEASES := 0.59.0 0.61.0 0.62.0

.PHONY: demo demo-stages test test-matrix test-stand-in soak

# A first tour, in a throwaway repository: park, resume, init, entry-context and abandon.
demo:
	@$(CARGO) xtask demo

# One campaign from brief to done, through every gate.
demo-stages:
	@$(CARGO) xtask demo-stages

# Every test, on a real bd: BD=... or the one on PATH, or else one installed under target/.
test:
	$(CARGO) test --locked

# The contract tests, on each bd that conda-forge offers.
test-matrix:
	@set -e; for release in $(BD_RELEASES); do \
		echo "== bd $$release"; \
		BD_VERSION=$$release $(CARGO) test --locked --tests contract; \
	done

# The stand-in bd, against the real release that it is modelled on.
test-stand-in:
	$(CARGO) test --locked --tests differential:: -- --ignored

# The simulation, at length.
soak:
	$(CARGO) test --release --test it soak -- --ignored --nocapture
