# From the project's root: docker build -f deploy/Dockerfile -t threshold-monitor:0.2.0 .
FROM python:3.11.13-slim-bookworm AS base

FROM base AS build
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/monitor \
 && pip --python /opt/monitor/bin/python install --no-cache-dir --constraint constraints.txt '.[fast,msk,protobuf,registry]' \
 && find /opt/monitor/lib/*/site-packages/pyarrow \
      -type d '(' -name tests -o -name include ')' -prune -exec rm -r {} +

FROM base
RUN groupadd --gid 10001 monitor \
 && useradd --uid 10001 --gid monitor --shell /usr/sbin/nologin monitor \
 && install -d -o monitor -g monitor /var/lib/threshold-monitor
COPY --from=build /opt/monitor /opt/monitor
ENV PATH=/opt/monitor/bin:$PATH \
    THRESHOLD_MONITOR_HTTP__LISTEN=0.0.0.0:9464 \
    THRESHOLD_MONITOR_STATE_DIR=/var/lib/threshold-monitor
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["threshold-monitor"]
CMD ["run", "-c", "/etc/threshold-monitor/monitor.yaml"]
