FROM python:3.13-slim

# For `!chain graph`: emoji, the scripts that the bundled font lacks, and what Pillow needs to shape them.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        fonts-noto-cjk fonts-noto-color-emoji fonts-noto-core libfribidi0 \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /src/
COPY bot /src/bot
COPY models /src/models
RUN pip install --no-cache-dir /src \
    && useradd --system markovcord \
    && install -d -m 700 -o markovcord /data

USER markovcord
ENV MARKOVCORD_DATA_DIR=/data
VOLUME /data
HEALTHCHECK --start-period=2m CMD ["markovcord", "health"]
ENTRYPOINT ["markovcord"]
CMD ["run"]
