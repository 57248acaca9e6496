# Installing, and packages. The programs stay together in $(HOME_DIR), as they are in build/.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
UNITDIR ?= $(PREFIX)/lib/systemd/system
HOME_DIR := $(LIBDIR)/wiresum
MANDIR := $(PREFIX)/share/man
DOCDIR := $(PREFIX)/share/doc/wiresum
COMPLETION := $(PREFIX)/share/bash-completion/completions/wiresum

.PHONY: install install-worker install-agent uninstall deb wheel wheel-parts

# $(call fill_in,TEMPLATE,FILE)
fill_in = sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' $(1) | \
	install -D -m 644 /dev/stdin '$(DESTDIR)$(2)'
# Only root can, and a staged tree is not in use yet.
refresh_loader = if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ]; then PATH=$$PATH:/sbin ldconfig; fi

install: install-worker install-agent

install-worker: worker
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(B)/$(SONAME) $(SHIMS)
	cp -Pf $(B)/libwiresum.so $(if $(SHIMS),$(B)/libwiresum-mpi.so) '$(DESTDIR)$(LIBDIR)'
	install -D -t '$(DESTDIR)$(HOME_DIR)' $(B)/wiresum
	install -D -m 644 -t '$(DESTDIR)$(HOME_DIR)/python/wiresum' $(PYTHON_SOURCES)
	ln -sf ../../../$(SONAME) ../../wiresum '$(DESTDIR)$(HOME_DIR)/python/wiresum'
	install -d '$(DESTDIR)$(PREFIX)/bin'
	ln -sfr '$(DESTDIR)$(HOME_DIR)/wiresum' '$(DESTDIR)$(PREFIX)/bin/wiresum'
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include' user/client/include/wiresum.h
	$(call fill_in,user/packaging/wiresum.pc.in,$(LIBDIR)/pkgconfig/wiresum.pc)
	install -D -m 644 user/packaging/completion.bash '$(DESTDIR)$(COMPLETION)'
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/wiresum' user/wireshark/wiresum.lua
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man1' docs/man/wiresum.1
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man3' docs/man/libwiresum.3
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man5' docs/man/wiresum.conf.5
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)' CHANGELOG.md LICENSE SECURITY.md docs/*.md
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/examples' $(wildcard docs/examples/*.*)
	$(refresh_loader)

install-agent: $(B)/wiresum-agent $(B)/wiresum-testbed $(B)/wiresum-sim
	install -D -t '$(DESTDIR)$(HOME_DIR)' $^
	$(call fill_in,user/packaging/wiresum-agent.service.in,$(UNITDIR)/wiresum-agent.service)

uninstall:
	rm -rf '$(DESTDIR)$(HOME_DIR)' '$(DESTDIR)$(DOCDIR)' '$(DESTDIR)$(PREFIX)/share/wiresum'
	rm -f $(foreach file,$(PREFIX)/bin/wiresum $(PREFIX)/include/wiresum.h $(COMPLETION) \
		$(addprefix $(LIBDIR)/,$(SONAME) libwiresum.so pkgconfig/wiresum.pc) \
		$(patsubst %,$(LIBDIR)/libwiresum-%.so,mpi openmpi mpich other) \
		$(addprefix $(MANDIR)/,man1/wiresum.1 man3/libwiresum.3 man5/wiresum.conf.5) \
		$(UNITDIR)/wiresum-agent.service,'$(DESTDIR)$(file)')
	$(refresh_loader)

deb:
	@$(SETUP) build mpi deb
	@$(MAKE) $(JOBS) -s all
	rm -rf $(B)/packages/source $(B)/packages/*.deb
	mkdir -p $(B)/packages/source
	cp -r user/packaging/debian $(B)/packages/source
	sed 's/@VERSION@/$(VERSION)/; s/@DATE@/'"$$(date -Rur $(B)/wiresum)/" \
		user/packaging/debian/changelog > $(B)/packages/source/debian/changelog
	cd $(B)/packages/source && MAKEFLAGS= CHECKOUT='$(CURDIR)' BUILD='$(B)' dpkg-buildpackage -b -uc -d
	rm -rf $(B)/packages/source $(B)/packages/*.buildinfo $(B)/packages/*.changes

wheel:
	mkdir -p $(B)/packages
	python3 user/packaging/wheel_backend.py $(B)/packages

# A wheel brings its own jansson, since whoever installs one may not be able to.
wheel-parts: worker
	cp -L "$$($(CC) -print-file-name=libjansson.so.4)" $(B)
	[ ! -e /usr/share/doc/libjansson4/copyright ] || cp /usr/share/doc/libjansson4/copyright $(B)/libjansson.so.copyright
