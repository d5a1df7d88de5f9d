# Phoenix binds its gRPC receiver to every address, whatever PHOENIX_HOST says. The test needs only HTTP, on loopback.
from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main


async def stay_off(*_):
    pass


GrpcServer.__aenter__ = GrpcServer.__aexit__ = stay_off
main()
