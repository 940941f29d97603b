FROM python:3.15-slim-trixie AS build-service
ENV UV_PROJECT_ENVIRONMENT=/opt/evis UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir uv && uv sync --no-editable --python /usr/local/bin/python

# RoboCasa runs on no later Python.
FROM python:3.13-slim-trixie AS build-worker
ENV UV_PROJECT_ENVIRONMENT=/opt/evis UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir uv \
    && uv sync --no-editable --python /usr/local/bin/python --extra sim --extra policy

FROM python:3.13-slim-trixie AS worker
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 evis && install -d -o evis -m 700 /run/evis
ENV PATH=/opt/evis/bin:$PATH
WORKDIR /home/evis
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libegl1 libgl1 libosmesa6 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build-worker /opt/evis /opt/evis
USER evis
CMD ["evis", "worker"]

FROM python:3.15-slim-trixie AS service
RUN useradd --create-home --uid 10001 evis && install -d -o evis -m 700 /run/evis
ENV PATH=/opt/evis/bin:$PATH
WORKDIR /home/evis
# For `evis db backup` and `restore`. pg_dump refuses a server that is newer than itself.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build-service /opt/evis /opt/evis
USER evis
EXPOSE 8000
CMD ["evis", "serve", "--host", "0.0.0.0", "--port", "8000"]
