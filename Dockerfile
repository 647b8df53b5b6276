FROM python:3.13-slim

# tini reaps the processes that jobs leave behind, and passes signals on.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 matins

COPY pyproject.toml README.md LICENSE /src/
COPY matins /src/matins
RUN pip install --no-cache-dir '/src[all]' && rm -rf /src

USER 10001
WORKDIR /home/matins
ENV MATINS_HOME=/home/matins
ENTRYPOINT ["tini", "--"]
CMD ["matins", "--help"]
