# The project's tasks. `make` lists them, and .ci/run calls them.

# A task that is made of several checks runs them all, and then fails if any did.
MAKEFLAGS += --keep-going

PYTHON_BIN := target/tools/python/bin
DENY := target/tools/deny/bin/cargo-deny
ACTIONLINT := target/tools/actionlint/bin/actionlint
DENY_VERSION := 0.19.0
SCORE := ../shared/checks/score.py
DATA := ../shared/data

LINTS := lint-format lint-clippy lint-library lint-layers lint-ruff lint-mypy lint-workflow
SCORES := score-cases score-accuracy score-sizing score-search score-demand score-forecast score-months score-jobs \
	score-load score-pack score-plan score-fleet score-queue score-rightsize

.PHONY: help format lint test test-overflow docs deny advisories fuzz-build examples python image services scores release \
	$(LINTS) $(SCORES)

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

format: $(PYTHON_BIN)/.installed ## Format the Rust and the Python
	cargo fmt --all
	cargo fmt --manifest-path fuzz/Cargo.toml
	$(PYTHON_BIN)/ruff format .

lint: $(LINTS) ## Check formatting, clippy, ruff, mypy and the direction of imports

lint-format: $(PYTHON_BIN)/.installed
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	$(PYTHON_BIN)/ruff format --check .

lint-clippy:
	cargo clippy --quiet --locked --workspace --all-targets -- --deny warnings

lint-library:
	cargo clippy --quiet --locked --package plimsoll --no-default-features -- --deny warnings

lint-layers:
	python3 -B -m unittest discover --quiet .ci
	.ci/layers.py

lint-ruff: $(PYTHON_BIN)/.installed
	$(PYTHON_BIN)/ruff check .

lint-mypy: $(PYTHON_BIN)/.installed
	$(PYTHON_BIN)/mypy

lint-workflow: $(ACTIONLINT)
	$(ACTIONLINT) .github/workflows/*.yml

test: ## Run the tests that need no service, root or outside data
	cargo test --workspace

# Cargo.toml turns these checks off in plimsoll-learn, because every other crate's tests fit models with it.
test-overflow: ## Run plimsoll-learn's tests with overflow checks on
	cargo test --quiet --locked --package plimsoll-learn --config profile.dev.package.plimsoll-learn.overflow-checks=true

docs: ## Build the API docs in target/doc, with warnings denied
	RUSTDOCFLAGS='--deny warnings' cargo doc --quiet --locked --workspace --no-deps --keep-going

deny: $(DENY) ## Check the dependencies' licences, bans and sources
	$(DENY) --locked check licenses bans sources

advisories: $(DENY) ## Check the dependencies against RustSec's database (needs the internet; not in CI)
	$(DENY) --locked check advisories

# fuzz/ is a workspace of its own. The copied lock file gives it the versions that the product uses.
fuzz-build: ## Check that the fuzz targets compile
	cp Cargo.lock fuzz/Cargo.lock
	cargo check --quiet --manifest-path fuzz/Cargo.toml --target-dir target --no-default-features --keep-going

examples: release ## Run the examples of the README and the manual
	.ci/examples.py target/release/plimsoll

python: release ## Build the wheel in target/wheels, and test it
	.ci/python

image: release ## Build the container image, and run it (needs Docker)
	integrations/container/build plimsoll:check
	docker run --rm --interactive --network none --read-only plimsoll:check \
		forecast - --horizon 3h --timezone Europe/Berlin <examples/synthetic-requests.csv >/dev/null
	docker rmi plimsoll:check >/dev/null

services: python ## Install and start real services, and run the ignored tests (needs Debian, and root or sudo)
	.ci/services

scores: $(SCORES) ## Hold each accuracy figure to its bound (needs the data and scorer in ../shared)

$(SCORES): release

score-cases:
	../shared/checks/cases.py

score-accuracy:
	$(SCORE) accuracy $(DATA)/measurements 'mean<=7.8' 'median<=4.7' 'p90<=17.3' 'coverage>=0.86' 'coverage<=0.95'

score-sizing:
	$(SCORE) sizing $(DATA)/grids 'met>=0.97' 'optimal>=0.45' 'cost<=1.10' 'overconfidence<=0.02'

score-search:
	$(SCORE) search $(DATA)/grids 'met>=0.97' 'optimal>=0.95' 'cost<=1.04' 'runs<=8' 'most_runs<=20'

score-load:
	$(SCORE) load $(DATA)/services 'met>=0.95' 'rate>=0.94' 'cost<=1.08' 'runs<=24'

score-demand:
	$(SCORE) demand $(DATA)/logs 'error<=1e-6'

score-forecast:
	$(SCORE) forecast $(DATA)/series 'relative_mae<=0.64' 'worst<=1.1' 'coverage>=0.87' 'coverage<=0.94'

score-months:
	$(SCORE) months $(DATA)/daily 'relative_mae<=0.76' 'worst<=1.1' 'upper_loss<=0.75' 'coverage>=0.85' 'coverage<=0.95'

score-jobs:
	$(SCORE) jobs $(DATA)/logs/swf 'vs_series<=1.0' 'first_hour_vs_series<=0.9'

score-pack:
	$(SCORE) pack $(DATA)/fleets 'nodes_vs_krr<=0.445' 'cpu_overload<=0.05' 'memory_overload<=0.066'

score-plan:
	$(SCORE) plan $(DATA)/series 'loss_vs_vpa<=0.52' 'loss_vs_krr<=0.78' 'shortfall>=0.03' 'shortfall<=0.07'

score-fleet:
	$(SCORE) fleet_by_plan $(DATA)/fleets 'memory_exceeded<=0.06' 'memory_loss_vs_krr<=0.86' 'below_past_peak<=0' \
		'cpu_loss_vs_krr<=1.0' 'cpu_shortfall<=0.06'

score-queue:
	$(SCORE) queue $(DATA)/logs/swf 'wait_error<=1.12' 'worst<=2.0'

score-rightsize:
	$(SCORE) fleet $(DATA)/fleets 'memory_exceeded<=0.055' 'memory_loss_vs_krr<=0.85' 'below_past_peak<=0' \
		'cpu_loss_vs_krr<=0.98' 'cpu_total_vs_krr<=0.98' 'cpu_shortfall<=0.06'

release:
	cargo build --quiet --release

$(PYTHON_BIN)/.installed: .ci/requirements.txt
	python3 -m venv $(dir $(PYTHON_BIN))
	$(PYTHON_BIN)/pip install --quiet --requirement $<
	touch $@

$(ACTIONLINT):
	micromamba create --quiet --yes --prefix $(CURDIR)/target/tools/actionlint --channel conda-forge actionlint

# conda-forge's build takes seconds to install, and compiling it takes minutes.
$(DENY):
	micromamba create --quiet --yes --prefix $(CURDIR)/target/tools/deny --channel conda-forge cargo-deny=$(DENY_VERSION) \
		|| cargo install --quiet --locked --root target/tools/deny cargo-deny@$(DENY_VERSION)
