FROM python:3.11-slim AS build
RUN python -m venv /opt/coexpo
WORKDIR /source
COPY requirements.txt .
RUN /opt/coexpo/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/coexpo/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
COPY --from=build /opt/coexpo /opt/coexpo
# Kernels are compiled for the processor that they run on, so at the first fit and not here.
RUN useradd --uid 10001 --create-home coexpo && install --directory --owner coexpo /home/coexpo/.cache
ENV PATH=/opt/coexpo/bin:$PATH
USER 10001
WORKDIR /home/coexpo
EXPOSE 8000
CMD ["coexpo", "serve", "--host", "0.0.0.0"]
