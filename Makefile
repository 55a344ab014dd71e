CARGO ?= cargo
PREFIX ?= $(HOME)/.local
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= brief manifest paths bd_output
CONDA ?= micromamba
MACOS_RUST := 1.96
MACOS_TOOLS := $(CURDIR)/target/rig/rust-$(MACOS_RUST)-macos
BD_RELEASES := 0.59.0 0.61.0 0.62.0
BD_STAND_IN_RELEASE := 1.3.0
# More than there are cores, since many tests wait for a process or a lock.
TEST_THREADS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 2)
# Most tests in these take several campaigns to the end, or try every fault.
SLOW := board:: crashes:: people:: races:: run:: shipping:: simulation:: stages::delivery stages::request stored::upgrade

.PHONY: install demo demo-stages demo-run bench test test-slow test-crowd test-crashes test-harnesses test-other-agents test-projects test-sandbox test-workers test-packages test-matrix test-stand-in soak fuzz check-fuzz check-macos

# A first tour, in a throwaway repository: park, resume, init, entry-context and abandon.
demo:
	@$(CARGO) xtask demo

# One campaign from brief to done, through every gate.
demo-stages:
	@$(CARGO) xtask demo-stages

# Three campaigns at once under `run`, with a scripted agent.
demo-run:
	@$(CARGO) xtask demo-run

# Timings of a release build, beside their goals. Optional: QUICK=1, BASELINE=a program to
# compare with in place of xtask/baseline, BINARY=a build to time, and SECTIONS=some of
# "entry commands sandbox run workers night guard". RELEASE=the last release's binary goes through the bad night too.
bench:
	@$(CARGO) xtask bench $(if $(QUICK),--quick) $(if $(BASELINE),--baseline "$(BASELINE)") \
		$(if $(BINARY),--binary "$(BINARY)") $(if $(RELEASE),--release "$(RELEASE)") $(SECTIONS)

# The quicker tests, on a real bd: BD=... or the one on PATH, or else one installed under target/.
test:
	$(CARGO) test --locked -- --test-threads $(TEST_THREADS) $(addprefix --skip=,$(SLOW))

# The rest of what a plain `cargo test` runs.
test-slow:
	$(CARGO) test --locked -- --test-threads $(TEST_THREADS) $(SLOW)

# The slowest of the crash tests, which `cargo test` leaves out.
test-crashes:
	$(CARGO) test --locked --test it crashes:: -- --ignored

# `run` at length: twenty campaigns at once, eight on a slow embedded store, one with git-lfs,
# and three workers that are killed and stopped at random.
test-crowd:
	$(CARGO) test --locked --test it run:: -- --ignored --test-threads 1

# The skills, the hooks and `run`, in the real Claude Code and Codex with a scripted model. It
# installs both under target/, and takes Linux, npm, iproute2, bubblewrap and socat.
test-harnesses:
	$(CARGO) test --locked --test harnesses

# The lines that docs/run.md gives for Gemini CLI, Copilot CLI and opencode, in the same way.
test-other-agents:
	$(CARGO) test --locked --test harnesses other_agents:: -- --ignored

# A Cargo, an npm, a pip, a uv and a Go project, each from brief to main. It installs uv and Go
# under target/, and needs npm, git-crypt, and python3 with pip.
test-projects:
	$(CARGO) test --locked --test projects

# The verifier's tests and races on both of Linux's back ends, as root and as an ordinary user. A user
# namespace supplies whichever of the two you are not. It needs bubblewrap and util-linux.
test-sandbox:
	@set -e; if [ "$$(id -u)" = 0 ]; then other='--map-user=1000 --map-group=1000'; else other=--map-root-user; fi; \
	for backend in bubblewrap Landlock; do for as in env "unshare $$other"; do \
		echo "== $$backend, as user $$($$as id -u)"; \
		TEST_SANDBOX=$$backend BD_STAND_IN=$(BD_STAND_IN_RELEASE) $$as \
			$(CARGO) test --locked --test it -- verifier:: races::stages:: --test-threads $(TEST_THREADS); \
	done; done

# examples/workers.yml under `act`, which it installs under target/: three workers land nine
# campaigns. It takes Linux, iproute2, and the newest bd that conda-forge offers, for its server.
test-workers:
	BD_VERSION=$(lastword $(BD_RELEASES)) $(CARGO) test --locked --test it workflow:: -- --ignored

# The wheel, the npm packages, the crate and a git address: each is installed and runs demo-run.
test-packages:
	packaging/test.sh

# The contract tests, on each bd that conda-forge offers. Then every test and two demos on the
# stand-in for the newest bd, which it does not offer.
test-matrix:
	@set -e; for release in $(BD_RELEASES); do \
		echo "== bd $$release"; \
		BD_VERSION=$$release $(CARGO) test --locked --tests contract; \
	done
	@echo "== the stand-in for bd $(BD_STAND_IN_RELEASE)"
	BD_STAND_IN=$(BD_STAND_IN_RELEASE) $(MAKE) test test-slow demo demo-stages

# The stand-in bd, against the real release that it is modelled on.
test-stand-in:
	$(CARGO) test --locked --tests differential:: -- --ignored

# The simulation, at length.
soak:
	$(CARGO) test --release --test it soak -- --ignored --nocapture

# Our own parsers, under libFuzzer. It takes `cargo install cargo-fuzz` and a C++ compiler.
fuzz:
	@set -e; for target in $(FUZZ_TARGETS); do \
		mkdir -p fuzz/corpus/$$target; \
		cp working/grills/*.md manifests/pipeline.yaml fuzz/corpus/$$target; \
		RUSTC_BOOTSTRAP=1 $(CARGO) fuzz run --sanitizer none $$target -- -timeout=10 \
			-dict=fuzz/dictionaries/$$target.dict -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1; \
	done

# Whether the fuzz targets compile, against the product's own versions. It takes no other tool.
check-fuzz:
	cp Cargo.lock fuzz/Cargo.lock
	$(CARGO) check --manifest-path fuzz/Cargo.toml --no-default-features --target-dir target

# Whether the product and its tests compile for macOS, from Linux. It links and runs nothing.
check-macos: $(MACOS_TOOLS)/.complete
	RUSTC="$(MACOS_TOOLS)/bin/rustc" "$(MACOS_TOOLS)/bin/cargo" check --locked --workspace --all-targets \
		--target aarch64-apple-darwin --target-dir target/macos

# A standard library fits only the compiler that built it, so both come from conda-forge.
$(MACOS_TOOLS)/.complete:
	$(CONDA) create --yes --quiet --override-channels --channel conda-forge --prefix "$(@D)" \
		rust=$(MACOS_RUST) rust-std-aarch64-apple-darwin=$(MACOS_RUST)
	touch "$@"

# The binary, its man page, and a link for callers of the shell script that it replaces.
install:
	$(CARGO) install --locked --force --no-track --path . --root "$(DESTDIR)$(PREFIX)"
	ln -sf pipeline-transition "$(DESTDIR)$(PREFIX)/bin/pipeline-transition.sh"
	mkdir -p "$(DESTDIR)$(PREFIX)/share/man/man1"
	"$(DESTDIR)$(PREFIX)/bin/pipeline-transition" man >"$(DESTDIR)$(PREFIX)/share/man/man1/pipeline-transition.1"
