EXTRA_DIST += packaging/coll-gpu.spec.in packaging/modulefile.in

# The module file is written as it is installed, since make install may be given other directories.
modulefile = $(DESTDIR)$(modulefiledir)/coll-gpu/$(VERSION)
install-data-local: install-modulefile
install-modulefile:
	@if test -z "$(ompi_components)"; then \
	    echo "No module file is installed: configure found no ompi_info to name Open MPI's components." >&2; \
	    exit 0; \
	fi; \
	echo " writing $(modulefile)"; \
	$(MKDIR_P) "$(DESTDIR)$(modulefiledir)/coll-gpu" && \
	sed -e 's|[@]VERSION@|$(VERSION)|g' -e 's|[@]OMPI_RELEASE@|$(OMPI_RELEASE)|g' \
	    -e 's|[@]componentdir@|$(mcacomponentdir)|' -e 's|[@]ompi_components@|$(ompi_components)|' \
	    -e 's|[@]bindir@|$(bindir)|' $(srcdir)/packaging/modulefile.in >"$(modulefile)" && \
	chmod 644 "$(modulefile)"
.PHONY: install-modulefile

uninstall-local:
	rm -f "$(modulefile)"

# rpmbuild -tb takes the spec from the tarball.
dist-hook:
	sed 's|[@]VERSION@|$(VERSION)|g' $(srcdir)/packaging/coll-gpu.spec.in >"$(distdir)/coll-gpu.spec"
