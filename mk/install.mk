# Installing, and the Debian package.

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
AGENT_FILES = $(filter $(LIB)/%,$(PRODUCTS)) $(LIB)/pmckit.so $(LIB)/pmckit-driver.so
DEB := $(BUILD)/pmckit_$(VERSION)_amd64.deb
STAGE := $(BUILD)/debian/pmckit

.PHONY: install uninstall deb
install: all ## Install under PREFIX (/usr/local), below DESTDIR if it is set
	install -D $(BUILD)/pmckit "$(ROOT)/bin/pmckit"
	ln -sf pmckit "$(ROOT)/bin/pmcstat"
	install -Dm644 -t "$(ROOT)/lib/pmckit" $(AGENT_FILES)
	install -Dm644 -t "$(ROOT)/include/pmckit" include/pmckit.h
	install -Dm644 -t "$(ROOT)/share/doc/pmckit" README.md CONTRIBUTING.md LICENSE layers.txt $(wildcard CHANGELOG.md)
	install -Dm644 -t "$(ROOT)/share/doc/pmckit/docs/manual" $(wildcard docs/manual/*)
	install -Dm644 -t "$(ROOT)/share/doc/pmckit/docs/internals" $(wildcard docs/internals/*)
	install -Dm644 -t "$(ROOT)/share/doc/pmckit/examples/unikernel" $(wildcard examples/unikernel/*)
	install -Dm644 packaging/completion.bash "$(ROOT)/share/bash-completion/completions/pmckit"
	install -Dm644 packaging/completion.zsh "$(ROOT)/share/zsh/site-functions/_pmckit"
	install -d "$(ROOT)/lib/pkgconfig" "$(ROOT)/share/man/man1"
	for name in pmckit pmckit-noserial; do \
		sed "s|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|; s|@NAME@|$$name|" packaging/pmckit.pc.in \
			>"$(ROOT)/lib/pkgconfig/$$name.pc"; \
	done
	scripts/make-manual.sh $(BUILD)/pmckit pmckit "profile firmware and unikernels" >"$(ROOT)/share/man/man1/pmckit.1"
	scripts/make-manual.sh $(BUILD)/pmckit pmcstat "pmckit with FreeBSD's flags" pmcstat >"$(ROOT)/share/man/man1/pmcstat.1"

uninstall: ## Remove what install put there
	cd "$(ROOT)" && rm -rf bin/pmckit bin/pmcstat lib/pmckit include/pmckit share/doc/pmckit \
		lib/pkgconfig/pmckit.pc lib/pkgconfig/pmckit-noserial.pc share/man/man1/pmckit.1 share/man/man1/pmcstat.1 \
		share/bash-completion/completions/pmckit share/zsh/site-functions/_pmckit

deb: all ## Make a Debian package in build/
	rm -rf $(BUILD)/debian $(BUILD)/pmckit_*.deb
	$(MAKE) -s install DESTDIR=$(abspath $(STAGE)) PREFIX=/usr
	mv $(STAGE)/usr/share/zsh/site-functions $(STAGE)/usr/share/zsh/vendor-completions
	mkdir $(STAGE)/DEBIAN && touch $(BUILD)/debian/control
	depends=$$(cd $(BUILD) && dpkg-shlibdeps -O debian/pmckit/usr/bin/pmckit 2>/dev/null) && \
		sed "s|@VERSION@|$(VERSION)|; s/@DEPENDS@/$${depends#*=}/" packaging/control.in >$(STAGE)/DEBIAN/control
	dpkg-deb --root-owner-group -Zgzip --build $(STAGE) $(DEB)
