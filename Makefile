# The engine lives in .venv. QGIS, or a view of the user's own, lives in .qgis.
PYTHON ?= $(shell scripts/find-python '>= (3, 11)')
QGIS ?= $(firstword $(wildcard .qgis/bin/qgis) $(shell command -v qgis) \
	$(wildcard /Applications/QGIS*.app/Contents/MacOS/QGIS) .qgis/bin/qgis)
INSTALL = .venv/bin/python -m pip --quiet
WITH_QGIS = $(filter .qgis/%,$(QGIS))
# Spark's tests need Java.
OWN_JAVA = $(if $(shell java -version 2>&1 | grep -E 'version "(1[7-9]|2[0-9])'),,.java/bin/java)
DESKTOP = scripts/desktop "$(QGIS)"

.PHONY: demo engine test test-core test-ui test-windows lint zip bench pins stubs reference pictures pretrain

demo: engine $(WITH_QGIS)
	.venv/bin/celltrail sample --out build/demo --overwrite
	$(DESKTOP) scripts/demo.py build/demo

engine: .venv/engine.done

test: test-core test-ui

test-core: .venv/dev.done $(OWN_JAVA)
	$(if $(OWN_JAVA),JAVA_HOME="$(CURDIR)/.java/lib/jvm") .venv/bin/python -m pytest tests --ignore tests/ui

# With a cache of its own, so that both halves can compile at once under `make -j2 test`.
test-ui: .venv/dev.done .qgis/pytest.done
	CELLTRAIL_CACHE="$(CURDIR)/build/test-cache" QT_QPA_PLATFORM=offscreen \
		scripts/with-plugin .qgis/bin/python -m pytest tests/ui

# Linux matches the sample first, for Windows to compare its routes with.
test-windows: .windows/wheels.done
	.venv/bin/celltrail sample --out .windows/town --overwrite >/dev/null
	cd .windows/town && "$(CURDIR)/.venv/bin/celltrail" match --method search --roads roads.osm.pbf \
		--towers towers.csv --records days.csv --out linux.gpkg --overwrite >/dev/null
	scripts/with-wine -m pytest tests/client -m '' -p no:cacheprovider -o faulthandler_timeout=900

lint: .venv/dev.done
	scripts/lint

zip:
	$(PYTHON) scripts/build_zip.py dist

bench: engine .peers/peers.done $(WITH_QGIS)
	$(if $(DATA),,$(error Name the folder of data sets: make bench DATA=folder))
	.venv/bin/python benchmarks/routes.py "$(DATA)"
	.venv/bin/python benchmarks/stays.py "$(DATA)"
	.venv/bin/python benchmarks/cells.py "$(DATA)"
	.venv/bin/python benchmarks/modes.py "$(DATA)"
	.venv/bin/python benchmarks/matchers.py "$(DATA)"
	.venv/bin/python benchmarks/radio.py "$(DATA)"
	.venv/bin/python benchmarks/representer.py "$(DATA)"
	.venv/bin/python benchmarks/volumes.py "$(DATA)"
	.venv/bin/python benchmarks/privacy.py "$(DATA)"
	.venv/bin/python benchmarks/study.py "$(DATA)"
	.venv/bin/python benchmarks/interfaces.py "$(QGIS)" --cold
	$(DESKTOP) benchmarks/click.py "$(DATA)/.."

pins: .venv/dev.done
	.venv/bin/python scripts/pin_engine.py >resources/engine.txt

stubs: engine
	.venv/bin/python scripts/write_stubs.py >__init__.pyi

reference: engine
	.venv/bin/python scripts/write_reference.py

pictures: engine $(WITH_QGIS)
	rm -rf build/town build/pictures
	.venv/bin/celltrail sample --out build/town
	$(DESKTOP) scripts/pictures.py build/town
	.venv/bin/python scripts/shrink_pictures.py build/pictures docs/images

pretrain: engine
	.venv/bin/python -m celltrail.core.dmm.training.pretrain

.venv/pyvenv.cfg:
	$(or $(PYTHON),$(error CellTrail needs Python 3.11 or later)) -m venv .venv

.venv/engine.done: pyproject.toml | .venv/pyvenv.cfg
	$(INSTALL) install --editable . $$(grep '^torch==' resources/engine.txt)
	touch $@

.venv/dev.done: .venv/engine.done
	$(INSTALL) install --editable '.[dev]'
	touch $@

.java/bin/java:
	$(if $(shell command -v micromamba),,$(error The tests need Java 17 or later, or micromamba))
	micromamba create --quiet --yes --prefix "$(CURDIR)/.java" --override-channels \
		--channel conda-forge openjdk=17

.qgis/bin/qgis:
	scripts/install-qgis

.qgis/pytest.done: | .qgis/bin/qgis .venv/pyvenv.cfg
	$(INSTALL) --python .qgis/bin/python install 'pytest-qgis~=5.0' 'pytest-qt~=4.5'
	touch $@

.windows/wheels.done: resources/engine.txt | .venv/dev.done
	scripts/install-windows
	touch $@

.peers/peers.done: benchmarks/peers.txt
	$(or $(shell scripts/find-python '== (3, 12)'),$(error The peers need Python 3.12)) -m venv .peers
	.peers/bin/python -m pip --quiet install --requirement $<
	touch $@
