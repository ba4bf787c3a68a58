# The version comes from meson.build, as in: rpmbuild --define "release_version 0.2.0"
Name:           reliefd
Version:        %{release_version}
Release:        1%{?dist}
Summary:        Keeps the work that matters responsive under pressure
License:        MIT AND (MIT OR GPL-2.0-only)
URL:            https://reliefd.example
Source0:        %{url}/reliefd-%{version}.tar.gz

BuildRequires:  bpftool
BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  lowdown
BuildRequires:  meson >= 0.63
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libbpf) >= 1.0
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libsystemd) >= 248
BuildRequires:  pkgconfig(smartcols)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  systemd-rpm-macros

%description
When memory, disk or CPU runs short, reliefd finds the workload to blame and
takes the gentlest step that can help: throttle, freeze, signal or kill. What
can be undone is undone when calm returns. It only observes until its
configuration says otherwise.

%package -n relief-gateway
Summary:        Metrics, load shedding and evictions for reliefd
Requires:       reliefd%{?_isa} = %{version}-%{release}

%description -n relief-gateway
This unprivileged service does for reliefd all that needs a network: metrics
for Prometheus, an agent for HAProxy, taints and evictions in Kubernetes, and
webhooks.

%prep
%setup -q

%build
%{?set_build_flags}
meson setup out --prefix=%{_prefix} --sysconfdir=%{_sysconfdir} --localstatedir=%{_localstatedir} \
    --sbindir=%{_sbindir} --buildtype=plain --auto-features=enabled
meson compile -C out

%install
meson install -C out --no-rebuild --destdir %{buildroot}
mv %{buildroot}%{_datadir}/zsh/vendor-completions %{buildroot}%{_datadir}/zsh/site-functions

%check
out/daemon/reliefd --check --config config/reliefd.ini > /dev/null

%post
%{?systemd_post:%systemd_post reliefd.service}

%preun
%{?systemd_preun:%systemd_preun reliefd.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart reliefd.service}

%post -n relief-gateway
%{?systemd_post:%systemd_post relief-gateway.service}

%preun -n relief-gateway
%{?systemd_preun:%systemd_preun relief-gateway.service}

%postun -n relief-gateway
%{?systemd_postun_with_restart:%systemd_postun_with_restart relief-gateway.service}

%files
%license LICENSE
%doc %{_datadir}/doc/reliefd
%dir %{_sysconfdir}/reliefd
%config(noreplace) %{_sysconfdir}/reliefd/*
%{_bindir}/reliefctl
%{_sbindir}/reliefd
%{_prefix}/lib/systemd/catalog/reliefd.catalog
%{_prefix}/lib/systemd/system/reliefd.service
%{_prefix}/lib/systemd/system/reliefd-undo.service
%{_datadir}/bash-completion/completions/*
%{_datadir}/reliefd
%{_datadir}/zsh/site-functions/_reliefd
%{_mandir}/man1/reliefctl.1*
%{_mandir}/man5/reliefd.ini.5*
%{_mandir}/man8/reliefd.8*

%files -n relief-gateway
%license LICENSE
%{_sbindir}/relief-gateway
%{_prefix}/lib/systemd/system/relief-gateway.service
%{_mandir}/man8/relief-gateway.8*

%changelog
* Wed Dec 30 2026 The reliefd authors <maintainers@reliefd.example> - 0.2.0-1
- See CHANGELOG.md.
