# Installing. Nothing that is built knows these folders, so changing them rebuilds nothing.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
PKGCONFIGDIR ?= $(LIBDIR)/pkgconfig
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions

# The script gets them through its environment, where a name needs no quoting.
$(foreach name,DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR MANDIR PKGCONFIGDIR COMPLETIONDIR SONAME RUN, \
    $(eval install uninstall: export $(name) := $$($(name))))

.PHONY: install uninstall
install: all
	@sh tools/setup/install.sh install $(BUILD) $(PX_LIBS) -pthread

uninstall:
	@sh tools/setup/install.sh uninstall
