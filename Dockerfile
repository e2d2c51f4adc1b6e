FROM python:3.11-slim-bookworm AS build
WORKDIR /src
RUN python -m venv /opt/skillbook
# The pins come first, so that a change to the code reuses their layer.
COPY requirements/run.txt requirements/
RUN /opt/skillbook/bin/pip install --no-cache-dir -r requirements/run.txt
# The search model that `init` and `dev` name, so that a container need not reach the hub.
RUN HF_HOME=/opt/models /opt/skillbook/bin/hf download Xenova/all-MiniLM-L6-v2 tokenizer.json onnx/model_quantized.onnx
COPY . .
# Providers' extras, such as --build-arg EXTRAS=bedrock,google. Their pins are among the tests'.
ARG EXTRAS=
RUN /opt/skillbook/bin/pip install --no-cache-dir -c requirements/dev.txt ".${EXTRAS:+[$EXTRAS]}"
# Tells the bot that a missing extra takes a new image, and not pip.
RUN touch /opt/skillbook/in-image

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home skillbook \
    && install -d -o skillbook -g skillbook /data \
    && install -d -o skillbook -g skillbook -m 700 /home/skillbook/.ssh \
    && install -d /etc/skillbook
COPY --from=build /opt/skillbook /opt/skillbook
COPY --from=build --chown=skillbook /opt/models /opt/models
# These win over skillbook.toml, so that one settings file serves inside a container and outside it.
ENV PATH=/opt/skillbook/bin:$PATH \
    HF_HOME=/opt/models \
    PYTHONUNBUFFERED=1 \
    SKILLBOOK_DATA_DIR=/data \
    SKILLBOOK_HTTP__HOST=0.0.0.0 \
    SKILLBOOK_HTTP__PORT=3000
USER 10001
WORKDIR /etc/skillbook
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['SKILLBOOK_HTTP__PORT']), timeout=4); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["skillbook"]
CMD ["run"]
