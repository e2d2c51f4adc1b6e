FROM python:3.11-slim-bookworm AS build
WORKDIR /src
# The base has a pip already, and installs into the environment with that.
RUN python -m venv --without-pip /opt/skillbook
ENV PIP_PYTHON=/opt/skillbook/bin/python PIP_NO_CACHE_DIR=1
# The pins come first, so that a change to the code reuses their layer.
COPY requirements/run.txt requirements/
# Left out: packages' own tests, and onnxruntime's library for C and its tools for converting models.
RUN python -m pip install --no-compile -r requirements/run.txt \
    && cd /opt/skillbook/lib/python3.11/site-packages \
    && find . -type d -name tests -prune -exec rm -r {} + \
    && rm -rf onnxruntime/capi/libonnxruntime.so.* onnxruntime/quantization onnxruntime/tools onnxruntime/transformers
# The search model that `init` and `dev` name, so that a container need not reach the hub.
RUN HF_HOME=/opt/models /opt/skillbook/bin/hf download Xenova/all-MiniLM-L6-v2 tokenizer.json onnx/model_quantized.onnx
COPY . .
# Providers' extras, such as --build-arg EXTRAS=bedrock,google. Their pins are among the tests'.
ARG EXTRAS=
RUN python -m pip install --no-compile -c requirements/dev.txt ".${EXTRAS:+[$EXTRAS]}"
# Bytecode is large, but the bot's user cannot write it, and would compile at every start. It is checked by hash,
# because a builder may round a file's time when it copies the file, and Python would then take the bytecode for stale.
RUN python -m compileall -q -f -j 0 --invalidation-mode checked-hash /opt/skillbook/lib
# Tells the bot that a missing extra takes a new image, and not pip.
RUN touch /opt/skillbook/in-image

FROM python:3.11-slim-bookworm
# Debian's git depends on 45 MB of Perl, for commands that the bot never runs. Its package is installed without that
# dependency, and without the programs for servers and mail, so that apt and scanners still know it.
RUN apt-get update \
    && cd "$(mktemp -d)" \
    && chown _apt . \
    && apt-get download git \
    && dpkg-deb --raw-extract git_*.deb git \
    && sed -i -E '/^Depends:/s/, (perl|liberror-perl)\b[^,]*//g' git/DEBIAN/control \
    && for name in scalar git-daemon git-http-backend git-imap-send git-shell; do \
        rm -f git/usr/bin/$name git/usr/lib/git-core/$name; done \
    && dpkg-deb --build -Znone git lean.deb \
    && apt-get install -y --no-install-recommends ./lean.deb openssh-client \
    && rm -rf "$PWD" /var/lib/apt/lists/*
# The base comes without the standard library's bytecode.
RUN python -m compileall -q -f -j 0 --invalidation-mode checked-hash \
    -x '/(site-packages|idlelib|lib2to3|tests?|tkinter|turtledemo)/' \
    "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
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
