# Any base with Python 3.10 or later, and its venv module, will do.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
COPY pyproject.toml README.md LICENSE /src/
COPY sproxy /src/sproxy
COPY roster /src/roster
COPY runners /src/runners
# Such as "[netbox]", and further packages such as "napalm-panos".
ARG EXTRAS=""
ARG PACKAGES=""
RUN python3 -m venv /opt/sproxy \
    && /opt/sproxy/bin/pip install --quiet --no-cache-dir --no-compile "/src${EXTRAS}" ${PACKAGES} \
    # Nothing can be cached under a read-only root, and layers do not keep exact file times.
    && /opt/sproxy/bin/python -m compileall -qq -f -j 0 --invalidation-mode unchecked-hash \
        /opt/sproxy/lib

FROM ${BASE}
COPY --from=build /opt/sproxy /opt/sproxy
# For encrypted pillar and git sources: "gpg gpg-agent git openssh-client". The base must have apt.
ARG PROGRAMS=""
RUN [ -z "${PROGRAMS}" ] || { apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ${PROGRAMS} && rm -rf /var/lib/apt/lists/*; }
# The official images ship their standard library without bytecode.
RUN python3 -c "import compileall, re, sysconfig; compileall.compile_dir( \
        sysconfig.get_path('stdlib'), rx=re.compile('/(tests?|site-packages)/'), quiet=2, workers=0)" \
    && echo "sproxy:x:10001:10001::/tmp:/bin/sh" >> /etc/passwd \
    && echo "sproxy:x:10001:" >> /etc/group
# Any user id works: it needs no account, and all that it writes goes to /tmp.
ENV PATH="/opt/sproxy/bin:${PATH}" HOME=/tmp USER=sproxy LANG=C.UTF-8
VOLUME /tmp
WORKDIR /config
USER 10001:10001
ENTRYPOINT ["sproxy"]
CMD ["--help"]
