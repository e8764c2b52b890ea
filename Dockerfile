FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /src/
COPY bot /src/bot
COPY models /src/models
RUN pip install --no-cache-dir /src \
    && useradd --system markovcord \
    && install -d -m 700 -o markovcord /data

USER markovcord
ENV MARKOVCORD_DATA_DIR=/data
VOLUME /data
ENTRYPOINT ["markovcord"]
CMD ["run"]
