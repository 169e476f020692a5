# `docker build --target server .` gives the plain server. The last stage, which the Supervisor builds, is the
# Home Assistant app. Debian, because neither runtime has wheels for Alpine.
FROM debian:trixie-slim AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3-venv \
    && rm -rf /var/lib/apt/lists/*

FROM python AS build
COPY . /source
RUN python3 -m venv /opt/edge-cl \
    && /opt/edge-cl/bin/pip install --no-cache-dir --prefer-binary '/source[tflite,video]'

FROM python AS server
COPY --from=build /opt/edge-cl /opt/edge-cl
ENV PATH=/opt/edge-cl/bin:$PATH EDGE_CL_HOME=/data/learners EDGE_CL_MODELS=/data/models
RUN useradd --create-home --uid 1000 edge-cl && install -d -m 700 -o edge-cl /data
USER edge-cl
VOLUME /data
EXPOSE 8470
ENTRYPOINT ["edge-cl"]
CMD ["serve", "--host", "0.0.0.0"]

FROM server AS app
# The Supervisor's /data, with the options in it, belongs to root.
USER root
COPY deploy/start-app.sh /usr/local/bin/
ENTRYPOINT ["sh", "/usr/local/bin/start-app.sh"]
CMD []
