# docker build -t sluice .
FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN ./dev package

FROM debian:12-slim
# The user has a fixed number, for volumes and runAsNonRoot. The package's admin token would be the
# same in every container, and its rules listen on loopback, so both go.
RUN --mount=from=build,source=/src/build/packages,target=/packages \
    useradd --uid 10001 --user-group --home-dir /var/lib/sluice --shell /usr/sbin/nologin sluice \
    && apt-get update \
    && apt-get install -y --no-install-recommends /packages/sluice_*.deb \
    && rm -rf /var/lib/apt/lists/* /etc/default/sluice /etc/sluice/rules.yaml \
    && chmod 755 /etc/sluice \
    && install -d -m 700 -o sluice -g sluice /var/lib/sluice
USER 10001:10001
ENV STATE_DIRECTORY=/var/lib/sluice
VOLUME /var/lib/sluice
EXPOSE 8080
ENTRYPOINT ["sluice"]
CMD ["serve", "/etc/sluice/rules.yaml"]
